"""Driving a mobile base safely. Imports no ROS: the nodes feed these objects, and send what they ask for."""
