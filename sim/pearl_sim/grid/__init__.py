"""The grid worlds of the CHiRP paper."""
