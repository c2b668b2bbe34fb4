"""The version of the product, recorded in everything that it saves."""

VERSION = "0.4.0"
