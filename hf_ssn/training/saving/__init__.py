"""How the trainers save, resume and upload."""
