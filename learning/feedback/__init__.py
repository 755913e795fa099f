"""Judging turns as corrections, approvals and decisions."""
