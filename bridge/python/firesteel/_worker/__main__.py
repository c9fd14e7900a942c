from contextlib import suppress

from firesteel._launch import without_collections
from firesteel._native import Link

# The link comes first: it takes over the standard streams, on which an import might print.
link = Link()

with without_collections():
    from firesteel._worker.serve import serve

with suppress(OSError):  # the engine has gone
    serve(link)
