// An extension for tests only. It runs the functions that `Workbench.api` sends, one a line.

const { connect } = require('node:net');
const process = require('node:process');
const { createInterface } = require('node:readline');
const vscode = require('vscode');

exports.activate = () => {
  const socket = connect(process.env.DRIVER_SOCKET).on('error', () => undefined);
  createInterface(socket).on('line', async (line) => {
    const { id, source, argument } = JSON.parse(line);
    const answer = await (async () => eval(source)(vscode, argument))().then(
      (result) => ({ result }),
      (error) => ({ error: String(error) }),
    );
    socket.write(`${JSON.stringify({ id, ...answer })}\n`);
  });
};
