"""The library of lemmas. Each module is one topic, written on the public API alone."""
