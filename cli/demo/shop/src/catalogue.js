export const prices = { mug: 12.5, teapot: 34, tea: 19.99, spoon: 4.35 };
