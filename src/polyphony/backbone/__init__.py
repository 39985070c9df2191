"""Stage 1: ADH-ViT turns clips into motion features and action logits."""
