"""What runs inside a race's workers. Each module imports at its top only what its contestants' environment has."""
