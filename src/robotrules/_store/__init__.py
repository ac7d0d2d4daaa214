"""Where bytes are kept: an SQLite file, a Redis server or any mapping."""

from .database import is_store, scratch_database
from .open import open_store, opened
from .redis import RedisStore
from .shared import SharedStore, StoreLike, StoreSource, is_server, store_name, transact
from .sqlite import ARCHIVE_PREFIX, Store, put_many
