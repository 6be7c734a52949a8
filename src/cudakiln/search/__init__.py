"""Choosing the plan that a request's packages can be locked on."""
