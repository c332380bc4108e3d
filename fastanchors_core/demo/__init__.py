"""The data, models and banks that ship with the product."""

from fastanchors_core.demo.adult import AdultDemo, load_adult
from fastanchors_core.demo.pictures import PicturesDemo, load_pictures
from fastanchors_core.demo.reviews import ReviewsDemo, load_reviews

__all__ = [
    "AdultDemo",
    "PicturesDemo",
    "ReviewsDemo",
    "load_adult",
    "load_pictures",
    "load_reviews",
]
