export { checkMachinePackages } from "../../pool/peers.ts";
