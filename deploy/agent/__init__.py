"""What `push`, `rollback`, `pull` and `status` run on the gateway, as the operator who logged in."""
