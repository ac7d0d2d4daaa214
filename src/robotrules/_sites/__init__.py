"""The stored robots.txt files of many sites: a folder, a zip, a store or a mapping."""

from .sites import Sites, StoredFiles, file_outcome, holds_sites, open_sites

__all__ = ["Sites", "StoredFiles", "file_outcome", "holds_sites", "open_sites"]
