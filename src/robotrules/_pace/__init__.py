"""When the next request may go to a site."""

from .turns import MAX_DELAY, Turn, Turns
from .visits import AsyncPacing, Pacing, TooSoon, Visit, finish
