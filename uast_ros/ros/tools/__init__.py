"""Programs that go with the node: the player, the demo and select_target."""
