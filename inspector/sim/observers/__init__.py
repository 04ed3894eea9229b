"""Checks and counters. Each watches the events of a simulated launch and keeps records of what it saw."""
