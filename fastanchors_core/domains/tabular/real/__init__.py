"""Rules on real rows. The promise rests on rows.py alone; the rest only chooses what to test."""
