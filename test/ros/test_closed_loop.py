"""The simulated drone, flown by the example follower and the real node."""

import subprocess
import sys

FLIGHTS = """
from uast_ros.ros.tools.closed_loop import simulator
from uast_ros.simulation.chart import Chart
from uast_ros.simulation.chase import Chase

scene = Chase(0)
with simulator() as simulation:
    for _ in range(2):
        *_, last = simulation.fly(scene, 0, seconds=3)
        print("flew", last.drone.position[0], last.distance, last.estimate.state.name)
print("map", Chart(scene).draw(last.time, last.drone, last.placed).shape)
"""


def test_the_drone_keeps_its_distance_and_flies_the_same_each_time():
    # In a process of its own, as it starts and ends ROS itself.
    run = subprocess.run([sys.executable, "-c", FLIGHTS], capture_output=True, text=True)
    assert run.returncode == 0 and "map (360, 360, 3)" in run.stdout, run.stderr
    first, second = (line.split()[1:] for line in run.stdout.splitlines() if "flew" in line)
    assert float(first[0]) > -5 and abs(float(first[1]) - 7) < 1 and first[2] == "TRACKING"
    assert abs(float(first[0]) - float(second[0])) < 1e-6
