"""Where bytes are kept: an SQLite file, a Redis server or any mapping."""

from .database import is_store
from .open import open_store, opened
from .redis import RedisStore
from .shared import (
    ARCHIVE_PREFIX,
    SharedStore,
    StoreLike,
    StoreSource,
    is_server,
    put_many,
    store_name,
    transact,
)
from .sqlite import Store
