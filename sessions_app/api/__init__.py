"""The upload route, and what all routes share: tokens, bodies, errors and serializers."""
