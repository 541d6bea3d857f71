"""Read the requests that users have: .npz, REST bodies, TFRecords and images."""
