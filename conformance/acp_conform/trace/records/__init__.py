"""Every line of a trace that is not a wire message has a type here, which also puts it into words."""

from .agent import *  # noqa: F403
from .base import START as START
from .base import At as At
from .base import Lane as Lane
from .base import Record as Record
from .base import parse as parse
from .client import *  # noqa: F403
from .common import *  # noqa: F403
from .provider import *  # noqa: F403
