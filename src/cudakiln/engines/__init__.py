"""Apptainer and Docker."""
