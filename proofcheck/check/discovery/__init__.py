"""Drivers for claims whose constants or parameters are to be discovered, and for rates that resist a quick verdict."""
