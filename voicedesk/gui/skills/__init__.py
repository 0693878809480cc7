"""What the skills keep, and what they need of Qt."""
