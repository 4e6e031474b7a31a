"""Reading a model: which sites it has, what each governs, and so how each is updated."""
