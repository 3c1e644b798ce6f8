"""Materialised views of the event log, which ranking methods read. `base` defines their interface."""
