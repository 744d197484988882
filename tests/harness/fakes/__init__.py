"""Providers' APIs, written from their documentation and with none of Sika's code, to check the requests it sends."""
