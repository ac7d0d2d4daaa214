"""When the next request may go to a site: the rules, where they are applied, and the waiting."""

from .queues import AsyncQueues, Queues, TooSoon, Turn, finish
from .rules import BUSY_STATUSES
from .turns import MAX_DELAY, Turns, Wait, asked_delay
