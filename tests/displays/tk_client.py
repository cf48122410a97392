"""The reference client in a Tk window. A running turn has no word, only a red square with a white hole."""

import asyncio
import os
import sys
import tkinter

from acp_conform.mock_agents.reference_client.client import Client
from acp_conform.mock_agents.reference_client.opening import Options


async def main():
    root = tkinter.Tk(className="tkclient")
    root.geometry("600x400+0+0")
    canvas = tkinter.Canvas(root, background="#223", highlightthickness=0)
    canvas.place(x=0, y=0, width=600, height=370)
    (field := tkinter.Entry(root)).place(x=0, y=370, width=600, height=30)
    field.focus_set()

    def draw():
        lines = ["Ready for a prompt"]
        for reply in client.replies:
            lines += [reply.prompt, reply.text, f"The turn is {reply.state}" if reply.state == "cancelled" else ""]
        canvas.delete("all")
        canvas.create_text(10, 10, text="\n".join(lines), anchor="nw", fill="#aab", font=("DejaVu Sans", -15))
        if any(reply.state in ("running", "stopping") for reply in client.replies):
            canvas.create_rectangle(570, 10, 590, 30, fill="#d02020", width=0)
            canvas.create_rectangle(576, 16, 584, 24, fill="white", width=0)

    def submit(_):
        client.prompt(field.get())
        field.delete(0, "end")

    faults = os.environ.get("REFERENCE_FAULTS", "").split(",")
    client = Client(Options([sys.argv[1]], 1, 3, faults, None), attended=True, changed=draw)
    root.bind("<Return>", submit)
    canvas.bind("<Button-1>", lambda _: client.stop())
    draw()
    while True:
        root.update()
        await asyncio.sleep(0.05)


asyncio.run(main())
