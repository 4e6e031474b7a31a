"""The paper's measures, as pure functions of arrays."""
