"""Bytes to events: readers, redaction, tokens and turns. It needs no Django."""
