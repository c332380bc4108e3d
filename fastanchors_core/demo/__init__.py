"""The data, models and banks that ship with the product."""

from fastanchors_core.demo.adult import AdultDemo, load_adult

__all__ = ["AdultDemo", "load_adult"]
