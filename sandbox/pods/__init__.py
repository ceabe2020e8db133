"""Sandboxes as Kubernetes pods, beside the pod that Hartline itself runs in."""
