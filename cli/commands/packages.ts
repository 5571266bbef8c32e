export async function add() {}

export async function remove() {}
