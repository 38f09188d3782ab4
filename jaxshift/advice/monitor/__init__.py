"""The same question of every new batch, with false alarms held down over many."""
