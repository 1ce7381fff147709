"""Driving a differential base safely."""
