# A base under ros2_control, localised by AMCL. Start yours with `like: diff_drive_controller`, and give it
# the true radius and lidar pose, and these topics under your controller's name.
radius: 0.25
cmd_vel_topic: diff_drive_controller/cmd_vel  # on Humble with use_stamped_vel false: .../cmd_vel_unstamped
odom_topic: diff_drive_controller/odom
