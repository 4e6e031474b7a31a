"""Applying a user's judgements to a fit, and carrying them over to the next fit.

In this package a sense is always named by its id, which is 1 or more. So 0 stands for no sense.
"""
