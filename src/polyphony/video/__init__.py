"""PyAV reads each source once into a proxy; decord reads every clip from the proxy."""
