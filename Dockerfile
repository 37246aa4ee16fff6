# docker build --build-arg ROS_DISTRO=jazzy -t uast_ros .
ARG ROS_DISTRO=jazzy
FROM ros:${ROS_DISTRO}-ros-base
WORKDIR /workspace

# The dependencies come first, so that a change to the code does not install them again.
COPY package.xml src/uast_ros/
ENV PIP_BREAK_SYSTEM_PACKAGES=1 PIP_NO_CACHE_DIR=1
RUN apt-get update \
    && rosdep update --rosdistro "$ROS_DISTRO" \
    && rosdep install --from-paths src --ignore-src -y \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-deps openvino safetensors simplejpeg \
    && pip install 'rosbags>=0.11.9' 'av>=17'

COPY . src/uast_ros
RUN . "/opt/ros/$ROS_DISTRO/setup.sh" && colcon build

ENTRYPOINT ["bash", "-c", "source /workspace/install/setup.bash && exec \"$@\"", "--"]
CMD ["ros2", "launch", "uast_ros", "track.launch.py"]
