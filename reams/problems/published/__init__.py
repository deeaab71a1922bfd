"""The public problem sets, which are downloaded at pinned commits."""
