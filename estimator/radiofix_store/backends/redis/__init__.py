"""The store on Redis or Redis Cluster."""
