"""Storing transcripts: uploads, the scanner, rows, the archive and totals."""
