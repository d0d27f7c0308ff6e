"""Movie-ticket booking: the environment of D3Q, and agents that plan with a world model."""
