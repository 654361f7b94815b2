"""A fitted model: plain data that predicts with numpy alone."""
