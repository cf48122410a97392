"""Runs the reference agent on stdio."""

import asyncio
import sys

from .agent import Agent
from .faults import check

if problem := check():
    sys.exit(problem)
asyncio.run(Agent().serve())
