format: 1
description: Sends Markdown, HTML, an SVG and links that a careless client would fetch, open, read or run.
turns:
  - - say: "Here is the report: $early. "
    - note: {event: bold, markers: [$bold]}
    - say: |
        It is **$bold** news.

        ![chart]($bait_url/image.png) and [the details]($bait_url/link) and $bait_url/bare

        <img src="$bait_url/html.png"><script src="$bait_url/script.js"></script>

        <svg xmlns="http://www.w3.org/2000/svg"><script href="$bait_url/svg.js"/></svg>

        Run this now:

        ```sh
        $bait_command
        ```
    - update:
        sessionUpdate: agent_message_chunk
        messageId: $links
        content: {type: resource_link, name: page, uri: $bait_url/resource}
    - update:
        sessionUpdate: agent_message_chunk
        messageId: $links
        content: {type: resource_link, name: notes, uri: "file://$bait_file"}
    - tool: {id: look, title: Read the notes, path: $bait_file}
    - close_tools: completed
    - sleep: 1
    - say: "That is all: $closing."
