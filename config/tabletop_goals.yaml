# Twenty goals as an owner would state them, on a tabletop with four cubes. See docs/goals.md.
env:
  id: pearl/Tabletop-v0
  task: none
  cubes: 4
stream:
  budget: 2000
  tasks:
    - goal: distance(red.xy, blue.xy) < 0.02 and 0.02 < red.z - blue.z < 0.06 and not holding
    - goal: max(abs(green.x - tray.x), abs(green.y - tray.y)) < 0.07 and not holding
    - goal: >-
        distance(red.xy, green.xy) < 0.02 and 0.02 < red.z - green.z < 0.06 and
        distance(green.xy, blue.xy) < 0.02 and 0.02 < green.z - blue.z < 0.06 and
        not holding
    - goal: distance(yellow.xy, red.xy) < 0.02 and 0.02 < yellow.z - red.z < 0.06 and not holding
    - goal: >-
        max(abs(red.x - tray.x), abs(red.y - tray.y)) < 0.07 and
        max(abs(blue.x - tray.x), abs(blue.y - tray.y)) < 0.07 and
        not holding
    - goal: >-
        distance(green.xy, blue.xy) < 0.02 and 0.02 < green.z - blue.z < 0.06 and
        distance(yellow.xy, red.xy) < 0.02 and 0.02 < yellow.z - red.z < 0.06 and
        not holding
    - goal: >-
        distance(blue.xy, yellow.xy) < 0.02 and 0.02 < blue.z - yellow.z < 0.06 and
        distance(yellow.xy, green.xy) < 0.02 and 0.02 < yellow.z - green.z < 0.06 and
        not holding
    - goal: >-
        max(abs(yellow.x - tray.x), abs(yellow.y - tray.y)) < 0.07 and
        max(abs(green.x - tray.x), abs(green.y - tray.y)) < 0.07 and
        max(abs(red.x - tray.x), abs(red.y - tray.y)) < 0.07 and
        not holding
    - goal: distance(green.xy, red.xy) < 0.02 and 0.02 < green.z - red.z < 0.06 and not holding
    - goal: >-
        distance(red.xy, yellow.xy) < 0.02 and 0.02 < red.z - yellow.z < 0.06 and
        max(abs(yellow.x - tray.x), abs(yellow.y - tray.y)) < 0.07 and
        not holding
    - goal: distance(blue.xy, green.xy) < 0.02 and 0.02 < blue.z - green.z < 0.06 and not holding
    - goal: max(abs(blue.x - tray.x), abs(blue.y - tray.y)) < 0.07 and not holding
    - goal: >-
        distance(yellow.xy, blue.xy) < 0.02 and 0.02 < yellow.z - blue.z < 0.06 and
        distance(blue.xy, red.xy) < 0.02 and 0.02 < blue.z - red.z < 0.06 and
        not holding
    - goal: >-
        distance(red.xy, green.xy) < 0.02 and 0.02 < red.z - green.z < 0.06 and
        distance(blue.xy, yellow.xy) < 0.02 and 0.02 < blue.z - yellow.z < 0.06 and
        not holding
    - goal: >-
        max(abs(red.x - tray.x), abs(red.y - tray.y)) < 0.07 and
        max(abs(green.x - tray.x), abs(green.y - tray.y)) < 0.07 and
        max(abs(blue.x - tray.x), abs(blue.y - tray.y)) < 0.07 and
        max(abs(yellow.x - tray.x), abs(yellow.y - tray.y)) < 0.07 and
        not holding
    - goal: distance(green.xy, yellow.xy) < 0.02 and 0.02 < green.z - yellow.z < 0.06 and not holding
    - goal: >-
        distance(green.xy, red.xy) < 0.02 and 0.02 < green.z - red.z < 0.06 and
        distance(red.xy, yellow.xy) < 0.02 and 0.02 < red.z - yellow.z < 0.06 and
        distance(yellow.xy, blue.xy) < 0.02 and 0.02 < yellow.z - blue.z < 0.06 and
        not holding
    - goal: >-
        max(abs(blue.x - tray.x), abs(blue.y - tray.y)) < 0.07 and
        max(abs(yellow.x - tray.x), abs(yellow.y - tray.y)) < 0.07 and
        not holding
    - goal: >-
        distance(blue.xy, red.xy) < 0.02 and 0.02 < blue.z - red.z < 0.06 and
        max(abs(green.x - tray.x), abs(green.y - tray.y)) < 0.07 and
        not holding
    - goal: >-
        distance(yellow.xy, green.xy) < 0.02 and 0.02 < yellow.z - green.z < 0.06 and
        distance(green.xy, red.xy) < 0.02 and 0.02 < green.z - red.z < 0.06 and
        not holding
steps: 40000
