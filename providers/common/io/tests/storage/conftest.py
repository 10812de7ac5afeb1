from support.stores import any_store, azure, azure_server, bucket, gcs, gcs_server, sftp, sftp_server  # noqa: F401
