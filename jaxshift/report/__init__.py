"""Results as terminal text, JSON, CSV and HTML. Renderers take results and nothing else."""
